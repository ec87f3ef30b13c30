PYTHON ?= $(shell python3 -c 'import sys; assert sys.version_info >= (3, 11)' 2>/dev/null && echo python3 || echo python3.11)
BIN := .venv/bin

.PHONY: demo test test-snowflake lint benchmark examples

demo: .venv/.demo
	mkdir -p build/demo
	$(BIN)/sqlscore fit examples/loans.csv --target bad --key loan_id --date applied_on -o build/demo/card.json
	$(BIN)/sqlscore score build/demo/card.json examples/new_loans.csv --keep loan_id --reasons 2 -o build/demo/scores.csv
	head -n 6 build/demo/scores.csv
	$(BIN)/sqlscore sql build/demo/card.json --dialect duckdb --from new_loans --keep loan_id

test: .venv/.test
	$(BIN)/pytest -q

test-snowflake: .venv-snowflake/.installed
	.venv-snowflake/bin/pytest -q tests/integration/test_snowflake.py

lint: .venv/.test .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/.test .venv-peers/.installed
	$(BIN)/python benchmarks/run.py $(CASES)

# Write the example card, and its SQL in each dialect, again.
examples: .venv/.demo
	$(BIN)/sqlscore fit examples/loans.csv --target bad --key loan_id --date applied_on -o examples/card.json
	for dialect in duckdb postgres snowflake spark; do for query in scores psi; do \
		$(BIN)/sqlscore sql examples/card.json --dialect $$dialect --from loans --query $$query >dialects/$$dialect/$$query.sql; \
	done; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.test .venv/.test-snowflake: .venv-snowflake/.installed
	.venv-snowflake/bin/pytest -q tests/integration/test_snowflake.py

lint: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[$*]'
	touch $@

# Tools whose pins conflict with sqlscore's own live in environments of their own.
.PRECIOUS: .venv-%/.installed
.venv-%/.installed: requirements/%.txt
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install -q -r $<
	touch $@
