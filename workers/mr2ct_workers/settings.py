"""Settings that the gateway and its workers share, on top of the library's."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr

from mr2ct.core.settings import Settings


class JobSettings(Settings):
    """The `MR2CT_*` variables of storage, the queue and the workers."""

    data_dir: Path = Path("mr2ct-data")
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None

    max_queue_length: PositiveInt = 1000
    job_time_limit_s: PositiveFloat = 1800
    max_attempts: PositiveInt = 3
    lease_s: PositiveFloat = 15
    sweep_interval_s: PositiveFloat = 1
    retention_days: float = Field(30, ge=0, description="0 keeps images until they are erased")

    warm_models: str = Field("brain-t1", description="names, separated by commas, that a worker opens as it starts")
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
