# Use this folder with add_subdirectory, and link the target @NAME@; or put it in an ESP-IDF
# project's components/.
if(ESP_PLATFORM)
    idf_component_register(SRCS "model.c" INCLUDE_DIRS ".")
    return()
endif()

cmake_minimum_required(VERSION 3.13)
project(@NAME@ LANGUAGES C)

add_library(@NAME@ STATIC model.c)
target_include_directories(@NAME@ PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_features(@NAME@ PUBLIC c_std_99)

set(needs_libm @NEEDS_LIBM@)
if(needs_libm AND NOT MSVC)
    target_link_libraries(@NAME@ PUBLIC m)
endif()
