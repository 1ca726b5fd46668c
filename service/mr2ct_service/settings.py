"""The gateway's settings, on top of those that it shares with the workers."""

from pydantic import FilePath, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr

from mr2ct_workers.settings import JobSettings


class ServiceSettings(JobSettings):
    api_key: SecretStr | None = None
    tls_certificate: FilePath | None = None
    tls_key: FilePath | None = None

    max_upload_bytes: PositiveInt = 8 * 2**30
    max_submissions_per_minute: PositiveInt = 600
    min_free_bytes: NonNegativeInt = 16 * 2**20
    upload_idle_s: PositiveFloat = 60
