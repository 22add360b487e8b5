"""django-stubs' plugin, mended for abstract models that have no manager.

It waits for such a model's manager until mypy gives up (typeddjango/django-stubs#2461).
"""

from django.db.models import Model
from mypy_django_plugin.main import plugin
from mypy_django_plugin.transformers.models import AddDefaultManagerAttribute

__all__ = ["plugin"]

_add_manager = AddDefaultManagerAttribute.run_with_model_cls


def _add_manager_if_any(self: AddDefaultManagerAttribute, model_cls: type[Model]) -> None:
    if model_cls._meta.default_manager is not None:
        _add_manager(self, model_cls)


AddDefaultManagerAttribute.run_with_model_cls = _add_manager_if_any
