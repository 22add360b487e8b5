from django.db import models


class Inventory(models.Model):
    """What one Steam account held when it was last read. It counts only what can be traded."""

    steam_id = models.CharField(max_length=17)
    game = models.PositiveIntegerField()
    read_at = models.DateTimeField()
    outdated = models.BooleanField(default=False)  # an offer has changed since
    private = models.BooleanField(default=False)
    lines = models.JSONField(default=list)  # {name, amount, is_case, price}, dearest first
    items = models.PositiveBigIntegerField(default=0)
    cases = models.PositiveBigIntegerField(default=0)
    # Of the items that have a price, so each is only a floor while `has_gaps`.
    cases_value = models.DecimalField(max_digits=14, decimal_places=2, default=0)
    value = models.DecimalField(max_digits=14, decimal_places=2, default=0)
    untradable = models.PositiveBigIntegerField(default=0)
    unlisted = models.PositiveBigIntegerField(default=0)  # counted by Steam, but not shown

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["steam_id", "game"], name="one_inventory")]

    def __str__(self) -> str:
        return f"Inventory {self.pk}"

    @property
    def unpriced(self) -> list[str]:
        return [line["name"] for line in self.lines if line["price"] is None]

    @property
    def has_gaps(self) -> bool:
        return bool(self.unlisted or self.unpriced)


class Price(models.Model):
    game = models.PositiveIntegerField()
    name = models.CharField(max_length=300)
    market = models.DecimalField(max_digits=12, decimal_places=2, null=True)
    asked_at = models.DateTimeField(null=True)
    # Used while the market has no price.
    by_hand = models.DecimalField(max_digits=12, decimal_places=2, null=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["game", "name"], name="one_price")]

    def __str__(self) -> str:
        return self.name
