/* What the C test programs share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ashlar.h"

static int passed, failed;

static void record(int is_true, const char* what, const char* file, int line) {
  const char* message = "";
  ++*(is_true ? &passed : &failed);
  if (is_true) return;
  ashlar_last_error(&message, NULL, NULL);
  fprintf(stderr, "%s:%d: %s (last error: %s)\n", file, line, what, message);
}

static inline int last_error_is(const char* expected_parameter, const char* expected_text) {
  const char *message = "", *parameter = "";
  ashlar_last_error(&message, &parameter, NULL);
  return strcmp(parameter, expected_parameter) == 0 && strstr(message, expected_text) != NULL;
}

#define EXPECT(condition) record(condition, #condition, __FILE__, __LINE__)
#define SUCCEEDS(call) EXPECT((call) == ASHLAR_OK)
#define FAILS(call, status, parameter, text) EXPECT((call) == (status) && last_error_is(parameter, text))

static inline AshlarBuffer* upload(int32_t type, const void* values, int64_t length) {
  AshlarBuffer* buffer = NULL;
  SUCCEEDS(ashlar_buffer_create(ASHLAR_DEVICE_PREFERRED, type, length, ASHLAR_MEMORY_DEFAULT, &buffer));
  SUCCEEDS(ashlar_buffer_copy_from_host(buffer, type, values, length, NULL));
  return buffer;
}

/* Whether a buffer holds exactly these doubles, of which there are at most 64. */
static inline int holds(const AshlarBuffer* buffer, const double* expected, int count) {
  double found[64];
  return ashlar_buffer_copy_to_host(buffer, ASHLAR_TYPE_F64, found, count, NULL) == ASHLAR_OK &&
         memcmp(found, expected, count * sizeof(double)) == 0;
}

static inline void expect_values_and_destroy(AshlarMatrix* a, const double* expected, int count) {
  AshlarBuffer* values = NULL;
  SUCCEEDS(ashlar_matrix_part(a, ASHLAR_PART_VALUES, &values));
  EXPECT(holds(values, expected, count));
  SUCCEEDS(ashlar_buffer_destroy(values));
  SUCCEEDS(ashlar_matrix_destroy(a));
}

static int summarise(void) {
  printf("%d passed, %d failed\n", passed, failed);
  return failed != 0;
}
