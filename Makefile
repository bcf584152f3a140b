export CGO_ENABLED := 0

GOLANGCI_LINT ?= $$(go run ./test/cmd/programs -linter)
PACKAGES ?= ./...

.PHONY: help
help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build bin/shoal
	go build -o bin/shoal ./cmd/shoal

.PHONY: generate
generate: ## Write the generated files
	go generate ./...

.PHONY: lint
lint: ## Check style, import direction, go.mod and the generated files
	linter="$(GOLANGCI_LINT)" && "$$linter" run $(PACKAGES)
	@go mod tidy -diff || { echo "go.mod or go.sum is untidy: run go mod tidy" >&2; exit 1; }
	hack/check-generated.sh

.PHONY: programs
programs: ## Fetch the local fleet's programs, and print their folder
	@go run ./test/cmd/programs

.PHONY: test
test: programs ## Run all tests, or those of PACKAGES
	go test -p 2 -timeout 20m $(PACKAGES)
