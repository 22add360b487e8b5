"""Takes django-allauth's tables out of the console, where they would let one user be another."""

from django.contrib import admin

for model in list(admin.site._registry):
    if model.__module__.startswith("allauth."):
        admin.site.unregister(model)
