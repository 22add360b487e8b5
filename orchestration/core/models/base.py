"""The base classes of core's models: rows about a piece of work, and append-only rows."""

from typing import Any, ClassVar, NamedTuple, NoReturn, Self, TypeVar

from django.db import models

from orchestration.core.db.bulk import AnyOf, ChosenBy

models.Field.register_lookup(AnyOf)
models.Field.register_lookup(ChosenBy)

M = TypeVar("M", bound=models.Model)


class Subject(NamedTuple):
    """What a job, incident or audit entry is about: a kind and a text id."""

    type: str
    id: str

    def __str__(self) -> str:
        return f"{self.type} {self.id}"

    @property
    def columns(self) -> dict[str, Any]:
        return {"subject_type": self.type, "subject_id": self.id}


class SubjectRow(models.Model):
    subject_type = models.CharField(max_length=30)
    subject_id = models.CharField(max_length=150)

    class Meta:
        abstract = True

    @property
    def subject(self) -> Subject:
        return Subject(self.subject_type, self.subject_id)


def _refuse_change(*args: Any, **kwargs: Any) -> NoReturn:
    raise TypeError("This is a record of what happened. It cannot be changed or deleted.")


class AppendOnlyQuerySet(models.QuerySet[M]):
    def update(self, **kwargs: Any) -> NoReturn:
        _refuse_change()

    def delete(self) -> NoReturn:
        _refuse_change()


class AppendOnlyManager(models.Manager[M]):
    def get_queryset(self) -> models.QuerySet[M]:
        return AppendOnlyQuerySet(self.model, using=self._db)


class AppendOnly(models.Model):
    objects: ClassVar[AppendOnlyManager[Self]] = AppendOnlyManager()

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            _refuse_change()
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        _refuse_change()
