"""The examples that the planner is shown."""

from django import forms
from django.http import HttpRequest, HttpResponseBase
from django.urls import path
from django.utils.translation import gettext_lazy as _

from agents.evaluation import examples
from agents.models import Grade
from governance.actors import Can
from governance.admin.forms import refusals_on
from governance.admin.site import actor_of, finish, page, render
from governance.models import Example


class ExampleForm(forms.Form):
    # The service checks the lengths, once line ends and masking have had their effect.
    mail = forms.CharField(label=_("The customer wrote"), widget=forms.Textarea({"rows": 8}))
    lesson = forms.CharField(label=_("The right thing to do"), widget=forms.Textarea({"rows": 4}))


@page(Can.VIEW)
def listing(request: HttpRequest) -> HttpResponseBase:
    return render(
        request,
        "inkader/examples/list.html",
        _("Examples"),
        examples=examples.in_force(),
        used=examples.tokens_used(),
        budget=examples.TOKEN_BUDGET,
    )


@page(Can.OPERATE)
def from_grade(request: HttpRequest, pk: int) -> HttpResponseBase:
    grade = Grade.objects.get(pk=pk, run__emptied_at=None)
    return _edit(request, examples.draft_from(grade), then="grading")


@page(Can.OPERATE)
def change(request: HttpRequest, pk: int) -> HttpResponseBase:
    return _edit(request, Example.objects.get(pk=pk), then="examples")


def _edit(request: HttpRequest, example: Example, *, then: str) -> HttpResponseBase:
    data = request.POST if request.method == "POST" else None
    form = ExampleForm(data, initial={"mail": example.mail, "lesson": example.lesson})
    if form.is_valid():
        with refusals_on(form):
            if example.pk:
                examples.edit(example.pk, actor=actor_of(request), **form.cleaned_data)
            else:
                examples.add(run_id=example.run_id, actor=actor_of(request), **form.cleaned_data)
            return finish(request, _("Saved. The agent is shown it from the next mail on."), then)
    return render(request, "inkader/examples/edit.html", _("Example"), form=form, then=then)


@page(Can.OPERATE, post_only=True)
def retire(request: HttpRequest, pk: int) -> HttpResponseBase:
    examples.retire(pk, actor=actor_of(request))
    return finish(request, _("The agent is no longer shown that example."), "examples")


urlpatterns = [
    path("examples/", listing, name="examples"),
    path("examples/from/<int:pk>/", from_grade, name="example-from"),
    path("examples/<int:pk>/", change, name="example"),
    path("examples/<int:pk>/retire/", retire, name="example-retire"),
]
