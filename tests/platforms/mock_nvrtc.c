/* Stands in for an NVRTC of version MAJOR.0, as far as saying that it compiles for sm_87. */
int nvrtcVersion(int* major, int* minor) {
  *major = MAJOR;
  *minor = 0;
  return 0;
}

int nvrtcGetNumSupportedArchs(int* count) {
  *count = 1;
  return 0;
}

int nvrtcGetSupportedArchs(int* architectures) {
  architectures[0] = 87;
  return 0;
}
