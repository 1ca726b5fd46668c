"""Says which extra to install when a command lacks its libraries."""

from importlib.util import find_spec

from mr2ct.core.errors import UsageError

_MODULES = {"import": ("onnx", "tomli_w"), "train": ("onnx", "tomli_w", "torch", "safetensors", "matplotlib")}


def require_extra(extra: str) -> None:
    """Raises unless the libraries of the `import` or the `train` extra are installed."""
    if missing := [name for name in _MODULES[extra] if not find_spec(name)]:
        raise UsageError(
            f'This command needs {", ".join(missing)}. In a clone of mr2ct: pip install -c constraints.txt ".[{extra}]"'
        )
