"""The words of the language. None is reserved: each is a keyword only in its place."""

DOMAIN_SECTIONS = (":requirements", ":types", ":constants", ":predicates", ":functions", ":derived", ":action")
DECLARING_SECTIONS = (":types", ":constants", ":predicates", ":functions", ":objects")
FAILURE_SECTIONS = (":fails", ":fail")
REVEAL_SECTIONS = (":reveals", ":reveal")
RULE_SECTIONS = (*FAILURE_SECTIONS, *REVEAL_SECTIONS, ":hidden")
PROBLEM_SECTIONS = (
    *(":domain", ":requirements", ":objects", ":init", ":goal", ":goals", ":goal-reward", ":metric"),
    *RULE_SECTIONS,
)

ACTION_KEYS = (":parameters", ":vars", ":precondition", ":effect")

ARITHMETIC = ("+", "-", "*", "/")
COMPARISONS = ("=", "<", "<=", ">", ">=")
UPDATES = ("assign", "increase", "decrease", "scale-up", "scale-down")
CONDITION_WORDS = ("and", "or", "not", "imply", "exists", "forall", *COMPARISONS)
EFFECT_WORDS = ("when", "probabilistic", "oneof", *UPDATES)
