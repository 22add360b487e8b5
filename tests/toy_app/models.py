from django.db import models

from orchestration.core.models import Subject


class Parcel(models.Model):
    kilos = models.PositiveIntegerField()
    is_sent = models.BooleanField(default=False)

    @property
    def subject(self):
        return Subject("parcel", str(self.pk))
