"""The default of --fail-on: the lines by which a test says that it failed, though it exits with 0.

A line is read from left to right. A harmless phrase, such as "0 failed", is passed over whole, and the line
matches if a mark comes up anywhere else.
"""

_END = r"(?![a-z])"
_FAILURE = rf"(?:fail(?:s|ed|ing|ures?)?|mismatch(?:es|ed)?|incorrect|wrong){_END}"
_TROUBLE = rf"(?:{_FAILURE}|errors?{_END}(?:\(s\))?)"
_IS = r"[\s:=]*"
_COUNTED = r"(?:[ _](?:count|cnt|found|detected|total|tests?|cases|checks|values|elements|results))*"
_ZERO, _SOME, _FRACTION = r"0+(?![\dx]|\.\d)", r"0*[1-9]\d*(?![\de]|\.\d)", r"[-+]?\d+(?:\.\d|e[-+]?\d)"
_OUT_OF = r"(?:\s*(?:/|of|out of)\s*\d+)"

_HARMLESS = [
    # In "core 0 failed" the zero is a name. It is passed over alone, so that the mark after it counts.
    rf"(?!(?:pass|passed|ok|with|and|found|has|had|total|run|tests|done){_END})[a-z]+ +#?0"
    rf"(?= +(?:fail|failed|failure|mismatch|error){_END})",
    rf"{_ZERO}{_OUT_OF}?%?\s+(?:[a-z]+s\s+)?(?:(?:are|were|have)\s+)?{_TROUBLE}(?!\s*[:=]\s*\d)",
    rf"(?:no|none|zero|without)\s+(?:[a-z]+\s+){{0,2}}{_TROUBLE}(?:\s+n?or\s+{_TROUBLE})?",
    rf"(?:not|never|nothing|expected|may|for|on)\s+(?:to\s+)?{_TROUBLE}",
    rf"{_TROUBLE}{_COUNTED}{_IS}(?:{_ZERO}{_OUT_OF}?|none|no|false)"
    r"(?=\s*(?:$|[-,;.%|()\[\]\x1b]|[a-z]+\s*[:=]\s*\d|(?:passed|ok)\s+\d|in\s+\d|errors|failures))",
    rf"pass(?:ed)?\s*(?:/|or)\s*{_FAILURE}|fail-?safe",
    # A measure of how far apart two results are.
    rf"(?:max|min|mean|avg|average|abs|rel|rms|squared?|mse)(?:imum|olute|ative)?[ _.]+"
    rf"(?:errors?|mismatch){_END}(?!\s+(?:is\s+)?(?:too|exceed))",
    rf"(?:error|mismatch){_IS}{_FRACTION}(?!.*(?:!=|vs|expected))",
    rf"{_TROUBLE}[ _](?:threshold|tolerance|bound|limit|margin|check){_END}(?!\s+exceed)",
    rf"{_TROUBLE}[ _]rate{_IS}0(?:\.0*)?(?![.\d])|error[ _]rate",
]

_MARKS = [
    _FAILURE,
    rf"(?:not|(?<=n')t)\s+(?:match(?:ing|ed)?|pass(?:ed)?|ok|correct){_END}",
    rf"(?-i:ERRORS?|NOK){_END}",
    rf"{_SOME}{_OUT_OF}?\s+errors?{_END}(?!{_IS}[-+]?\d)",
    rf"(?:errors|error\(s\)|error[ _](?:count|cnt)){_COUNTED}{_IS}{_SOME}",
    rf"errors?(?:\s*!|\s+(?:at|found|detected|occurred|too|exceeds|exceeded){_END})",
    rf"with errors{_END}",
]
_OPENS_WITH_ERROR = (
    r"\W*error(?:\W*$|\]|\s*[:,-]\s*[a-z](?!one\b|o\b)"
    rf"|\s+(?:in|on|while)\s(?!.*[:=]\s*{_FRACTION}\S*$))"
)

_TOKEN = r"\x1b\[[\d;]*m|[a-z]+|\d[\d.]*(?:e[-+]?\d+)?|."  # the first is a colour
_MARK = "|".join(_MARKS)
_MAY_MATCH = r"(?=.*(?:fail|err|match|correct|wrong|pass|ok))"  # spares most lines the slow reading
_PASSED_OVER = "|".join([*_HARMLESS, f"(?!{_MARK})(?:{_TOKEN})"])

FAILURE_MARKS = f"(?i)^{_MAY_MATCH}(?:{_OPENS_WITH_ERROR}|(?:{_PASSED_OVER})*+(?:{_MARK}))"
