"""Walking a model, and swapping its norms."""

from torch import nn

from tilerow.torch._replacement import NoReplacementError, is_foreign_norm, replacement_for
from tilerow.torch._report import PatchReport


def patch(model: nn.Module) -> PatchReport:
    """Swap a model's layer norms and RMS norms for tilerow's, in place, and say what was done.

    A new module shares the old one's parameters, and is first checked against it. A norm that
    cannot be swapped safely is left, and the report gives the reason.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"patch: model must be a torch.nn.Module, not {type(model).__name__}")
    swapped: dict[str, nn.Module] = {}
    left: dict[str, str] = {}
    # By id, so that a norm in two places is still one module afterwards.
    replacements: dict[int, nn.Module] = {}
    for name, module in model.named_modules(remove_duplicate=False):
        if not is_foreign_norm(module):
            continue
        if module is model:
            left[name] = "it has no parent to hold a new module; wrap it in nn.Sequential"
            continue
        try:
            if id(module) not in replacements:
                replacements[id(module)] = replacement_for(module)
            swapped[name] = replacements[id(module)]
        except NoReplacementError as reason:
            left[name] = str(reason)
    for name, replacement in swapped.items():
        model.set_submodule(name, replacement)
    return PatchReport(tuple(swapped), left)
