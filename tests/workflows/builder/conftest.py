import pytest

from workflows.builder import services
from workflows.builder.models import Draft
from workflows.language.document import read_document


class Editor:
    """Fills the builder's forms in by their labels, as a browser would post them."""

    def __init__(self, client, draft):
        self.client, self.draft = client, draft

    def open(self, page, **query):
        self.response = self.client.get(self.draft.url(page), query)
        self.url = self.response.wsgi_request.get_full_path()
        self._read()
        return self

    def _read(self):
        form = self.response.context.get("form")
        self.fields = list(form.fields()) if form else []
        self.data = {"seen": self.response.context["seen"]}
        self.data |= {field.name: field.value for field in self.fields}

    def field(self, label, nth=0):
        return [field for field in self.fields if field.label == label][nth]

    def fill(self, label, value, nth=0):
        field = self.field(label, nth)
        by_words = {words: posted for posted, words in field.options}
        self.data[field.name] = by_words[value] if by_words else "yes" if value is True else value
        return self._post(reshape="") if field.reshapes else self

    def press(self, words, nth=0):
        def buttons(group):
            yield from (each[1] for each in (group.button, group.up) if each and each[0] == words)
            for item in group.items:
                yield from buttons(item) if hasattr(item, "items") else ()

        return self._post(reshape=list(buttons(self.response.context["form"]))[nth])

    def save(self, **more):
        return self._post(**more)

    def _post(self, **more):
        self.response = self.client.post(self.url, self.data | more)
        if self.response.status_code != 302:
            self._read()
        return self

    @property
    def errors(self):
        stayed = self.response.status_code != 302
        return {field.label: field.error for field in self.fields if field.error and stayed}

    def fixes(self):
        findings = self.open("change").response.context["findings"]
        return {(f.where, words): posted for f in findings for posted, words in f.fixes}

    def mend(self, where, start):
        posted = next(
            v for (at, words), v in self.fixes().items() if at == where and words.startswith(start)
        )
        self.client.post(self.draft.url("fix"), {"seen": self.data["seen"], "fix": posted})

    @property
    def codes(self):
        return [each.code for each in self.open("change").response.context["sheet"].report.errors]

    @property
    def source(self):
        return Draft.objects.get(pk=self.draft.pk).newest.source

    @property
    def value(self):
        return read_document(self.source).value


@pytest.fixture
def editing(console, engine):
    def start(source="name: flow\nowner: ops\nsteps: {}\n"):
        draft = services.start_draft(source=source, summary="Started", actor=engine.actor)
        return Editor(console, draft)

    return start
