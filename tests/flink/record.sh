#!/usr/bin/env bash
# record.sh [FOLDER...]: has Apache Flink write the expected.txt of these cases, or of all.
# Needs Java 17 and pip.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cache=${FLINK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/dataflow-flink}
[[ -d $cache/pyflink/lib ]] || pip install -q --no-deps --target "$cache" apache-flink-libraries==2.3.0
(($#)) || set -- "$here"/cases/*

classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT
path=$(printf '%s:' "$cache"/pyflink/lib/{flink-dist,log4j-api,log4j-core,log4j-slf4j-impl}-*.jar)$classes
javac -proc:none -Xlint:all -Werror -cp "$path" -d "$classes" "$here"/*.java

# The jobs are tiny, so the optimising compiler would only cost time.
java --add-opens=java.base/{java.util,java.lang}=ALL-UNNAMED -Djava.net.preferIPv4Stack=true \
    -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp "$path" Recorder "$@"
