"""The `model` command: sets up and tests the language model."""

from argparse import ArgumentParser

from orchestration.core.management import base
from orchestration.core.management.base import Options, actor_of
from orchestration.core.outbound import language_model


class Command(base.Command):
    help = "Chooses the language model that work may consult."

    def add_arguments(self, parser: ArgumentParser) -> None:
        commands = base.Subcommands(parser)
        choose = commands.add("set", self.choose, acts=True)
        choose.add_argument("name", help="The model's name on that server.")
        choose.add_argument("--connection", required=True, help="An OpenAI-compatible server.")
        commands.add("show", self.show)
        commands.add("test", self.test, acts=True)
        commands.add("clear", self.clear, acts=True)

    def choose(self, options: Options) -> None:
        """Sets the model. Conversations are then sent to its server."""
        language_model.choose(
            connection=options["connection"], name=options["name"], actor=actor_of(options)
        )
        self.show(options)

    def show(self, options: Options) -> None:
        """Names the model."""
        model = language_model.current()
        data = model and {"name": model.name, "connection": model.connection.name}
        self.report(options, data, f"The model is {model}." if model else "No model is set up.")

    def test(self, options: Options) -> None:
        """Asks the model one short question."""
        text = language_model.try_model(actor=actor_of(options))
        self.report(options, {"answer": text}, f"It answered: {text}")

    def clear(self, options: Options) -> None:
        """Stops using a model. People are asked instead."""
        language_model.clear(actor=actor_of(options))
        self.show(options)
