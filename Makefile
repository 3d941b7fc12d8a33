# make help lists the targets. docs/install.md explains them.

PREFIX ?= /usr/local
# CUDA=no leaves the GPU code out.
CUDA ?= auto

# Go's own installer leaves it off the PATH that sudo sets.
export PATH := $(PATH):/usr/local/go/bin
export CGO_ENABLED := 1
CGO_CFLAGS ?= -O2 -g
export CGO_CFLAGS := $(CGO_CFLAGS) -Wno-deprecated-declarations "-I$(CURDIR)/build/include"

# Expanded inside recipes, after cuda-header has run.
TAGS = $(shell test $(CUDA) != no && test -f build/include/cuda.h && echo cuda)
SOURCES := go.mod $(shell find . -type f \( -name '*.go' -o -name '*.s' -o -name '*.ptx' -o -name '*.safetensors' \
	-o -path '*/internal/*' \) -not -path './build/*' -not -path './.git/*' -not -name '* *')

BUILD_PACKAGES := gcc libc6-dev libhdf5-dev git ca-certificates
TEST_PACKAGES := g++ python3-h5py python3-nibabel dcm2niix dicom3tools ismrmrd-tools

# A folder's name holds its versions, so that changing one installs it afresh.
LINTERS := golangci-lint=2.12.2 ruff=0.16.9 mypy=2.3.0
NVCC := cuda-nvcc=12.9.86
tool_folder = build/tools/$(subst $() ,_,$(subst =,-,$1))
LINT_BIN := $(call tool_folder,$(LINTERS))/bin
NVCC_BIN := $(call tool_folder,$(NVCC))/bin
files = $(shell git ls-files --cached --others --exclude-standard $1)

.PHONY: build help demo test lint lint-go lint-python lint-shell generate bench install uninstall dist clean packages cuda-header
.NOTPARALLEL:

build: packages cuda-header ## Write bin/snapmri, with CUDA whenever cuda.h can be had
	go build -trimpath -tags '$(TAGS)' -o bin/snapmri ./cmd/snapmri
	@touch bin/snapmri
	@echo "Built bin/snapmri, $(if $(TAGS),for CPU and CUDA,for the CPU only)."

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-10s %s\n", $$1, $$2 }' Makefile

demo: build ## Reconstruct a phantom at x4, into demo/
	bin/snapmri phantom demo/phantom.h5 --overwrite
	bin/snapmri recon demo/phantom.h5 --accel 4 --format h5,png,html --out demo/x4 --overwrite
	@echo "The picture is $(CURDIR)/demo/x4/phantom.png"
	@echo "To scroll through it, open $(CURDIR)/demo/x4/phantom.html"

test: packages cuda-header ## Run the tests, the CUDA kernels' too, without a GPU
	@scripts/install-packages.sh $(TEST_PACKAGES) || echo 'Going on: most tests that need these are skipped.'
	go test -trimpath -tags '$(TAGS)' -timeout 30m ./...

lint: lint-go lint-python lint-shell ## Run the linters (needs micromamba)

lint-go: packages cuda-header $(LINT_BIN)
	@test -z "$$(gofmt -l $(call files,'*.go') | tee /dev/stderr)" || { echo 'Run gofmt on these.'; exit 1; }
	go vet -trimpath -tags '$(TAGS)' ./...
	$(LINT_BIN)/golangci-lint run --build-tags '$(TAGS)'
	$(LINT_BIN)/golangci-lint run ./device/cuda/...

lint-python: $(LINT_BIN)
	$(LINT_BIN)/ruff check $(call files,'*.py')
	$(LINT_BIN)/mypy $(call files,'*.py')

lint-shell:
	@scripts/install-packages.sh shellcheck
	shellcheck .ci/run $(call files,'*.sh' '*.sbatch')

generate: packages $(NVCC_BIN) ## Remake the assembly, the PTX and docs/commands.md (needs micromamba)
	@scripts/install-packages.sh g++
	go mod download
	go generate ./...
	NVCC="$(CURDIR)/$(NVCC_BIN)/nvcc" scripts/cuda-generate.sh
	for ptx in device/cuda/internal/kernels/*.ptx; do $(NVCC_BIN)/ptxas -arch=sm_80 -o /dev/null $$ptx || exit; done

bench: build ## Print the table of docs/performance.md
	scripts/bench.sh

install: bin/snapmri ## Install the program, its manual and its completions under PREFIX
	scripts/install-files.sh bin/snapmri "$(DESTDIR)$(PREFIX)"

uninstall: ## Remove what make install wrote
	cd "$(DESTDIR)$(PREFIX)" && rm -rf bin/snapmri share/doc/snapmri share/man/man1/snapmri.1 \
		share/bash-completion/completions/snapmri share/zsh/site-functions/_snapmri share/fish/vendor_completions.d/snapmri.fish

dist: packages cuda-header ## Write a tarball and a .deb to dist/ (on Debian or Ubuntu)
	@test -n '$(TAGS)' || { echo 'A release includes CUDA, so it needs cuda.h.'; exit 1; }
	scripts/dist.sh

clean: ## Remove everything that make wrote
	rm -rf bin build demo dist

# After make build, sudo make install compiles nothing as root.
bin/snapmri: $(SOURCES)
	$(MAKE) build

packages:
	@command -v go >/dev/null || { echo 'Install Go 1.26 or later first: https://go.dev/doc/install'; exit 1; }
	@scripts/install-packages.sh $(BUILD_PACKAGES) || echo 'Going on, in case they were installed another way.'

cuda-header:
	@test $(CUDA) = no || scripts/cuda-header.sh build/include

$(LINT_BIN):
	scripts/conda-tools.sh $(@D) $(LINTERS)

$(NVCC_BIN):
	scripts/conda-tools.sh $(@D) $(NVCC)
