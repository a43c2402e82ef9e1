"""The fixed limits. `docs/operations.md` lists them for operators."""

REQUEST_CHARACTERS = 12_000
ARGUMENT_CHARACTERS = 20_000
ARGUMENT_DEPTH = 8
# Arguments and preview together, as an approver would have to read them.
CARD_CHARACTERS = 45_000
RESULT_CHARACTERS = 4_000
CONTEXT_CHARACTERS = 8_000
FILE_MEGABYTES = 10
STEPS_PER_RUN = 8
ATTEMPTS_PER_STEP = 8
CALLS_PER_STEP = 10
OPEN_REQUESTS_PER_PERSON = 20
# Each gets a copy of the card, which costs an update at every move. The others can still vote.
PEOPLE_OF_A_GROUP = 40
