# find_package(ashlar) defines the target ashlar::ashlar.
if(NOT TARGET ashlar::ashlar)
  get_filename_component(_ashlar_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(ashlar::ashlar SHARED IMPORTED)
  set_target_properties(ashlar::ashlar PROPERTIES
    IMPORTED_LOCATION "${_ashlar_prefix}/lib/libashlar.so"
    IMPORTED_SONAME libashlar.so
    INTERFACE_INCLUDE_DIRECTORIES "${_ashlar_prefix}/include")
  unset(_ashlar_prefix)
endif()
