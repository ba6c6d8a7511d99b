find_package(Qt6 6.4 REQUIRED COMPONENTS Network GLOBAL)

kvbridge_add_plugin(kvbridge_redis KvBridgeRedisPlugin
    RedisBackend.cpp
    RedisPlugin.cpp
    Settings.cpp
    calls/ClusterScan.cpp
    calls/CommandInfo.cpp
    calls/CommandRules.cpp
    calls/CommitScript.cpp
    calls/Committer.cpp
    calls/Executor.cpp
    calls/MemberScan.cpp
    calls/NodeWalk.cpp
    calls/WatchCommit.cpp
    link/Connection.cpp
    link/Context.cpp
    link/Handshake.cpp
    link/Node.cpp
    link/Tls.cpp
    link/Transport.cpp
    live/NearCache.cpp
    live/Tracker.cpp
    protocol/Argv.cpp
    protocol/Parser.cpp
    protocol/Replies.cpp
    protocol/RequestQueue.cpp
    routing/ClusterView.cpp
    routing/Gate.cpp
    routing/Hold.cpp
    routing/Locator.cpp
    routing/Router.cpp
    routing/RouterDetours.cpp
    routing/SeedLocator.cpp
    routing/SentinelLocator.cpp
    routing/Topology.cpp
)
target_link_libraries(kvbridge_redis PRIVATE Qt6::Network)
