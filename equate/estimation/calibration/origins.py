"""Let a calibration's forms know the call that made them."""

from dataclasses import replace

from ...readers.origin import Call, with_origin
from .result import Calibration


def with_origins(result: Calibration, call: Call) -> Calibration:
    form = with_origin(result.form, Call("form", call))
    forms = dict.fromkeys(result.forms, form)  # a lone group is named after its file's path
    if len(forms) > 1:
        forms = {
            name: with_origin(own, Call(f"forms[{name!r}]", call))
            for name, own in result.forms.items()
        }
    estimates = result.fit.estimates._replace(form=form, forms=forms)
    return replace(result, fit=result.fit._replace(estimates=estimates))
