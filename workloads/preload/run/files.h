/* SPDX-License-Identifier: MIT */
/* A working folder for one run of a program, and the files that the program leaves in it. */
#ifndef PRELOAD_RUN_FILES_H
#define PRELOAD_RUN_FILES_H

#include <stdbool.h>

/* Makes it, with copies of the files in the present folder, and enters it. */
void files_prepare(void);
/* Hands over those that are new or changed as records, and removes it. */
void files_record(bool recorded);

#endif /* PRELOAD_RUN_FILES_H */
