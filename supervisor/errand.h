/* A job that the person started, from the interface or as a subcommand. */
#pragma once

#include "supervisor/service.h"

/* The services job and cancel. */
void errand_serve(const struct service_request *request);
void errand_cancel(const struct service_request *request);
/*
 * Runs a job for a subcommand, with the flags and each operand (arg) as its arguments, and prints
 * what it sends. Returns the exit status.
 */
int errand_run(const char *name);
