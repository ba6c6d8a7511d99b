find_package(SQLite3 3.37 REQUIRED GLOBAL)

kvbridge_add_plugin(kvbridge_local KvBridgeLocalPlugin
    Batch.cpp
    LocalBackend.cpp
    LocalPlugin.cpp
    Worker.cpp
    engine/ChangeLog.cpp
    engine/Engine.cpp
    engine/KeyTable.cpp
    engine/Members.cpp
    engine/Ranks.cpp
    sql/Database.cpp
    sql/Schema.cpp
)
target_link_libraries(kvbridge_local PRIVATE SQLite::SQLite3)
