cmake_minimum_required(VERSION 3.25)
project(StringsBackend CXX)

find_package(KvBridge 0.1 REQUIRED)
set(CMAKE_AUTOMOC ON)
add_library(strings MODULE StringsPlugin.cpp)
target_link_libraries(strings PRIVATE KvBridge::Core)
