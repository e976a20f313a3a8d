#!/bin/sh
# Usage: embed.sh NAME FILE...
#
# Prints C that defines the string NAME: the files, joined. That makes JavaScript modules into one,
# so their imports are left out.
set -eu

name=$1
shift
echo "const char ${name}[] ="
sed -e '/^import .*;$/d' -e '/^import {$/,/^} from /d' "$@" |
    LC_ALL=C sed -e 's/[\\"?]/\\&/g' -e 's/.*/    "&\\n"/'
echo ";"
