import pytest

from worldstep.errors import UsageError
from worldstep.rsp.server.tokens import read_tokens


@pytest.mark.parametrize(
    "text",
    [
        'student,token\nZoë,007\n"Lee, A",b-2\n',
        '\ufeffStudent,Token\r\nZoë,007\r\n"Lee, A",b-2',
        "Week 3;;\n\ntoken;e-mail;student\n007;z@example.org;Zoë\n;;\n b-2 ;;Lee, A\n",
        "student\ttoken\nZoë\t007\nstudent\ttoken\nLee,\xa0A\tb-2\nZoë\t007\n",
    ],
    ids=["plain", "from Windows", "from a spreadsheet", "two pasted together"],
)
def test_a_roster_as_people_save_it(tmp_path, text):
    (path := tmp_path / "tokens.csv").write_bytes(text.encode())
    assert read_tokens(path) == {"007": "Zoë", "b-2": "Lee, A"}


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"ada,s3cret\n", "expected a header row"),
        (b"student,token\n", "no students"),
        (b"student,token\nada\n", ":2: a row needs both"),
        (b"student,token\nada,s3cret\nbo,s3cret\n", ":3: bo has the same token as ada"),
        (b"student,token\nada,s3cret word\n", ":2: the token of ada"),
        (b"student,token\nLee,A,s3cret\n", ":2: the row has more cells"),
        (b"student,token\nZo\xeb,s3cret\n", "not UTF-8"),
    ],
)
def test_a_bad_roster_is_refused_without_showing_a_token(tmp_path, data, complaint):
    (path := tmp_path / "tokens.csv").write_bytes(data)
    with pytest.raises(UsageError, match=complaint) as raised:
        read_tokens(path)
    assert "s3cret" not in str(raised.value)
