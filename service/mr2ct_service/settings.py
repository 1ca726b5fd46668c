"""The gateway's settings, on top of those that it shares with the workers."""

from pathlib import Path

from pydantic import Field, FilePath, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr

from mr2ct_workers.settings import JobSettings


class ServiceSettings(JobSettings):
    """The `MR2CT_*` variables of HTTP and the DICOM doors."""

    api_key: SecretStr | None = None
    tls_certificate: FilePath | None = None
    tls_key: FilePath | None = None

    max_upload_bytes: PositiveInt = 8 * 2**30
    max_submissions_per_minute: PositiveInt = 600
    min_free_bytes: NonNegativeInt = 16 * 2**20
    upload_idle_s: PositiveFloat = 60

    routes: Path | None = None
    dicom_host: str = "127.0.0.1"
    dicom_port: int = Field(11112, ge=1, le=65535)
    dicom_tls_port: int = Field(2762, ge=1, le=65535)
    dicom_tls_certificate: FilePath | None = None
    dicom_tls_key: FilePath | None = None
    dicom_tls_trusted: FilePath | None = None
    quiet_s: float = Field(10, ge=0.5, le=3600)
    send_retry_s: PositiveFloat = 2
