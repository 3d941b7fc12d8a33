version: "2"

run:
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable: [depguard]
  exclusions:
    rules:
      - path: _test\.go$
        linters: [depguard]
  settings:
    # The layers of DESIGN.md: a package imports only from the layers above its own. A final $ means that package alone.
    depguard:
      rules:
        1-foundations:
          list-mode: lax
          files:
            - ${base-path}/device/*.go
            - ${base-path}/internal/{pages,simd,lanes,cmat,fft,hdf5}/**
          deny: &project
            - pkg: snapmri/
              desc: a package imports only from the layers above its own (see DESIGN.md)
          allow:
            - snapmri/internal/simd$
            - snapmri/internal/lanes$
        2-kernels-and-readers:
          list-mode: lax
          files:
            - ${base-path}/device/{cpu,cuda}/**
            - ${base-path}/{cg,ismrmrd}/**
            - ${base-path}/internal/{graph,devicetest}/**
            - "!${base-path}/device/cuda/cudatest/**"
          deny: *project
          allow:
            - snapmri/device$
            - snapmri/device/cuda/internal/
            - snapmri/internal/cmat$
            - snapmri/internal/simd$
            - snapmri/internal/lanes$
            - snapmri/internal/fft$
            - snapmri/internal/pages$
            - snapmri/internal/hdf5$
        3-models-and-4-sampler:
          list-mode: lax
          files:
            - ${base-path}/{coils,sense,net,snap}/**
          deny: *project
          allow:
            - snapmri/device$
            - snapmri/internal/cmat$
            - snapmri/internal/fft$
            - snapmri/internal/pages$
            - snapmri/internal/graph$
            - snapmri/cg$
            - snapmri/ismrmrd$
        5-recon:
          list-mode: lax
          files:
            - ${base-path}/recon/**
          deny: *project
          allow:
            - snapmri/device$
            - snapmri/internal/cmat$
            - snapmri/internal/fft$
            - snapmri/internal/pages$
            - snapmri/internal/graph$
            - snapmri/cg$
            - snapmri/ismrmrd$
            - snapmri/coils$
            - snapmri/sense$
            - snapmri/net$
            - snapmri/snap$
        6-jobs:
          list-mode: lax
          files:
            - ${base-path}/internal/**
            - "!${base-path}/internal/cmd/**"
          deny:
            - pkg: snapmri/device/
              desc: only a program chooses a device
