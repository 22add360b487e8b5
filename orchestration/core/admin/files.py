"""Downloads a file from the console."""

from django.contrib import admin
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.urls import URLPattern

from orchestration.core.actors import Actor
from orchestration.core.admin.base import Pages, ReadOnlyAdmin
from orchestration.core.errors import Refused
from orchestration.core.files import store
from orchestration.core.models import StoredFile


@admin.register(StoredFile)
class FilesAdmin(Pages, ReadOnlyAdmin):
    """There is no list: a file is shown with the run that has it."""

    def get_urls(self) -> list[URLPattern]:
        return [self.route("<slug:file_id>/", self.download, "download")]

    def download(self, request: HttpRequest, file_id: str) -> HttpResponseBase:
        stored = store.find(file_id, Actor.of(request))
        try:
            return store.download(stored)
        except Refused as refusal:
            said = {"heading": "That file cannot be read", "detail": refusal.detail}
            return render(request, "console/error.html", said, status=409)
