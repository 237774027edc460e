/* Prints the built library's version, then the GPU architectures that it has kernels for. */
#include <stdio.h>

#include "ashlar.h"

int main(void) {
  const char* text;
  if (ashlar_version(&text) != ASHLAR_OK) return 1;
  printf("%s ", text);
  if (ashlar_compiled_architectures(&text) != ASHLAR_OK) return 1;
  printf("%s\n", text);
  return 0;
}
