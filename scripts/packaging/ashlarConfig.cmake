# find_package(ashlar) defines the target ashlar::ashlar.
if(NOT TARGET ashlar::ashlar)
  get_filename_component(_ashlar_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(ashlar::ashlar SHARED IMPORTED)
  set_target_properties(ashlar::ashlar PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${_ashlar_prefix}/include")
  if(WIN32)
    # MinGW links against the DLL itself.
    set(_ashlar_imports "${_ashlar_prefix}/lib/ashlar.dll")
    if(MSVC)
      string(APPEND _ashlar_imports ".lib")
    endif()
    set_target_properties(ashlar::ashlar PROPERTIES
      IMPORTED_LOCATION "${_ashlar_prefix}/lib/ashlar.dll"
      IMPORTED_IMPLIB "${_ashlar_imports}")
    unset(_ashlar_imports)
  else()
    set_target_properties(ashlar::ashlar PROPERTIES
      IMPORTED_LOCATION "${_ashlar_prefix}/lib/libashlar${CMAKE_SHARED_LIBRARY_SUFFIX}")
  endif()
  unset(_ashlar_prefix)
endif()
