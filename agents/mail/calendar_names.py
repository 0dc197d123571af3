"""The names of months and weekdays, by language.

They are CLDR's, and a test compares them with Babel's. Reading them from Babel would keep all its
data on these languages in every process, which is 10 MB.
"""

from collections.abc import Mapping

MONTHS = {
    "en": "january february march april may june july august september october november december",
    "nl": "januari februari maart april mei juni juli augustus september oktober november december",
    "de": "januar februar märz april mai juni juli august september oktober november dezember",
    "de_AT": "jänner februar märz april mai juni juli august september oktober november dezember",
    "fr": "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "es": "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre "
    "diciembre",
    "it": "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre "
    "dicembre",
}
WEEKDAYS = {
    "en": "monday tuesday wednesday thursday friday saturday sunday",
    "nl": "maandag dinsdag woensdag donderdag vrijdag zaterdag zondag",
    "de": "montag dienstag mittwoch donnerstag freitag samstag sonntag",
    "fr": "lundi mardi mercredi jeudi vendredi samedi dimanche",
    "es": "lunes martes miércoles jueves viernes sábado domingo",
    "it": "lunedì martedì mercoledì giovedì venerdì sabato domenica",
}
# Spanish and Italian abbreviate to English words, such as "ago" and "set".
SHORT_MONTHS = {
    "en": "jan feb mar apr may jun jul aug sep oct nov dec",
    "nl": "jan feb mrt apr mei jun jul aug sep okt nov dec",
    "de": "jan feb märz apr mai juni juli aug sept okt nov dez",
    "fr": "janv févr mars avr mai juin juil août sept oct nov déc",
}
SHORT_WEEKDAYS = {
    "en": "mon tue wed thu fri sat sun",
    "nl": "ma di wo do vr za zo",
    "de": "mo di mi do fr sa so",
    "fr": "lun mar mer jeu ven sam dim",
}

_WITHOUT_ACCENTS = str.maketrans({"é": "e", "û": "u", "ì": "i", "á": "a", "ä": "ae"})


def numbered(table: Mapping[str, str], *, first: int = 0) -> dict[str, int]:
    """Each name, with and without its accents, and its place in the year or the week."""
    return {
        spelling: number
        for names in table.values()
        for number, name in enumerate(names.split(), first)
        for spelling in (name, name.translate(_WITHOUT_ACCENTS))
    }
