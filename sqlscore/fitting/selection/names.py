"""Columns that their names rule out: protected traits, identifiers and row numbers."""

import re

from sqlscore.card.development import Dropped

_PROTECTED = {
    "sex": r"sex|gender|(is)?(fe)?male|sexo|sexe|geschlecht|.*性别.*",
    "race": r"race|racial|ethnic(ity)?|hispanic|caste|.*(种族|民族).*",
    "religion": r"religion|religious|.*宗教.*",
    "nationality": r"nationality|citizen(ship)?|national origin|foreign (worker|national)|country of birth|.*国籍.*",
    "marital status": r"marital(status)?|marriage|married|divorced|widowed|(civil|family) status|.*婚姻.*",
}


_IDENTIFIER = (
    r"(.* )?(id|uuid|guid|ssn|iban)|id .*|(account|acct|loan|customer|application|contract|row) (no|nr|number)"
)


_ROW_NUMBER = r"unnamed \d+|column ?0+|index level \d+|index|rownames?"


def words(name: str) -> str:
    """Split `applicantSex_1` into `applicant sex 1`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=\D)(?=\d)", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced)).lower()


def drop_by_name(name: str, unnamed: bool = False) -> Dropped | None:
    spoken = words(name)
    if unnamed or re.fullmatch(_ROW_NUMBER, spoken):
        return Dropped(name, "identifier", "has no name of its own, like a column of row numbers")
    for trait, pattern in _PROTECTED.items():
        if re.search(rf"\b({pattern})\b", spoken):
            return Dropped(name, "protected", f"is named for {trait}, a protected trait")
    return None


def is_named_identifier(name: str) -> bool:
    return bool(re.fullmatch(_IDENTIFIER, words(name)))
