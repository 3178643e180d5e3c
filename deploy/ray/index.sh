#!/bin/sh
# Status 3 is a finished run that skipped some files, which the log names. A retry would skip them again.
skycaption index "$@" || [ $? -eq 3 ]
