from hypothesis import settings

import support  # noqa: F401  (registers the checkout as `second_opinion`)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=10)
settings.load_profile("seeded")
