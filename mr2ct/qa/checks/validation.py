"""Check `validation`: whether the model's error was ever measured."""

from mr2ct.bundle.manifest import Description
from mr2ct.qa.record import Check


def check_validation(model: Description) -> Check:
    """Fails a model whose bundle states no accuracy."""
    if not (accuracy := model.accuracy):
        message = f"The model was never measured on real MR/CT pairs of its site ({model.site}): its error is unknown."
        return Check(name="validation", level="fail", value=0, limit="at least 1 patient", message=message)
    message = f"The mean absolute error is {accuracy.mae_hu:g} HU in {accuracy.patients} patients ({accuracy.data})."
    return Check(name="validation", level="pass", value=accuracy.patients, limit="at least 1 patient", message=message)
