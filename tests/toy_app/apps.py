"""A whole kind of work in one folder: parcels, which a job sends unless they are too heavy."""

from django.apps import AppConfig


class ToyConfig(AppConfig):
    name = "tests.toy_app"

    def ready(self):
        from orchestration.core.registration import Registration, register
        from tests.toy_app import jobs, subject

        kinds = [subject.ParcelKind()]
        register(Registration(name=self.name, subjects=kinds, handlers=[jobs.SEND]))
