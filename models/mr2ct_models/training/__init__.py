"""Everything that needs PyTorch: networks, losses, the training loop and export."""

from importlib.util import find_spec

from mr2ct.core.errors import UsageError


def require_training_extra() -> None:
    if missing := [name for name in ("torch", "onnx", "safetensors", "matplotlib") if not find_spec(name)]:
        raise UsageError(f"This command needs {', '.join(missing)}. In a clone of mr2ct: pip install .[train]")
