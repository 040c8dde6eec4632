# For rattler-build. `make conda-package` gathers the sources and sets the two variables.
package:
  name: timem
  version: ${{ env.get("TIMEM_VERSION") }}

source:
  path: ${{ env.get("TIMEM_SOURCES") }}
  use_gitignore: false

build:
  number: 0
  script:
    - cd timem
    - >-
      ./configure --quiet --prefix="$PREFIX" --disable-dependency-tracking
      --with-cjson=../cjson --with-dygraphs=../dygraphs
      --with-papi --with-pfm --with-md --with-libdw --with-zlib --with-protobuf-c
      PROTOC_C="$PREFIX/bin/protoc"
    - make -s -j "$CPU_COUNT" install-strip

requirements:
  build:
    - gcc_linux-64
    - sysroot_linux-64 2.28.*
    - make
  host:
    - elfutils
    - libmd
    - papi
    - protobuf-c
    - zlib
  # The others add themselves to this list.
  run:
    - protobuf-c

tests:
  - script:
      - timem -q -o run.jsonl -- true
      - timem-report summary -o run.html run.jsonl

about:
  summary: Records the CPU, memory and I/O that a job uses, over time
  license: MIT
  license_file:
    - timem/COPYING
    - cjson/LICENSE
    - dygraphs/LICENSE.txt
