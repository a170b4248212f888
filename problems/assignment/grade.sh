#!/usr/bin/env bash
# Grades the class into the folder given: a gradebook, and feedback for each student.
set -euo pipefail
here=$(dirname "$0")
out=${1:?give a folder for the results}
mkdir -p "$out"
mdp grade "$here/rubric.yaml" "$here"/submissions/* --output "$out/grades.csv"
for file in "$here"/submissions/*; do
    mdp grade "$here/rubric.yaml" "$file" --output "$out/$(basename "${file%.*}").txt"
done
mdp grade "$here/rubric.yaml" "$here"/submissions/*
