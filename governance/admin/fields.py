"""Form fields for numbers, names, lists and days as people type them."""

from decimal import Decimal
from typing import Any

from django import forms
from django.utils.formats import get_format

from governance.typed import lists, names, numbers


class _Number(forms.Field):
    # Not <input type="number">: a browser drops the separator that its own language lacks,
    # so that 7,50 arrives as 750.
    widget = forms.TextInput
    inputmode = "numeric"

    def widget_attrs(self, widget: forms.Widget) -> dict[str, Any]:
        return {"inputmode": self.inputmode}

    def to_python(self, value: Any) -> Any:
        if isinstance(value, str):
            places = getattr(self, "decimal_places", 0)
            value = numbers.read(value, places=places) if value.strip() else None
        return super().to_python(value)


class IntegerField(_Number, forms.IntegerField):
    pass


class DecimalField(_Number, forms.DecimalField):
    inputmode = "decimal"

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, Decimal):
            return value
        text = f"{value.normalize():f}".replace(".", get_format("DECIMAL_SEPARATOR"))
        return f"{text}0" if numbers.is_ambiguous(text) else text


class ListField(forms.Field):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        return lists.phrases(self.prepare_value(value) or "")


class IdentifierField(forms.SlugField):
    def to_python(self, value: Any) -> str:
        return names.identifier(value or "")


class DateInput(forms.DateInput):
    """The browser's own date picker, which takes only this format, whatever the language."""

    input_type = "date"

    def __init__(self, attrs: dict[str, Any] | None = None) -> None:
        super().__init__(attrs, format="%Y-%m-%d")
