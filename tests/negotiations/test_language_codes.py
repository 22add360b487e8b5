import pytest

from orchestration.negotiations.speech.languages import language_code


@pytest.mark.parametrize(
    ("code", "values"),
    [
        ("en", ["en", " EN ", "en-GB", "en_US.UTF-8", "English", "English (US)"]),
        ("pt", ["pt-BR", "pt_br", "brazilian", "Português", "portugues", "Português-Brasil"]),
        ("es", ["es-419", "latam", "ESPAÑOL", "Espanol", "Spanish - Latin America"]),
        ("de", ["german", "Deutsch"]),
        ("ru", ["russian", "Русский"]),
        ("zh", ["schinese", "tchinese", "zh-Hant-TW", "Chinese (Simplified)", "简体中文"]),
        ("ko", ["koreana", "Korean", "한국어"]),
        ("vi", ["vn", "vietnamese", "Tiếng Việt"]),
        ("no", ["no", "norwegian", "Norsk"]),
        ("cs", ["czech", "Čeština"]),
        ("zu", ["zu"]),
        (
            None,
            ["", " ", "xx", "xx-BR", "klingon", "no idea", "n/a", "-", "en, de", "\0", "\ud800"],
        ),
    ],
)
def test_a_language_is_recognised(code, values):
    assert {value: language_code(value) for value in values} == dict.fromkeys(values, code)
