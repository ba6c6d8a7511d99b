#include "LocalBackend.h"

class KvBridgeLocalPlugin : public QObject, public kv::BackendFactory
{
    Q_OBJECT
    Q_PLUGIN_METADATA(IID KvBridgeBackendFactory_iid FILE "local.json")
    Q_INTERFACES(kv::BackendFactory)

public:
    [[nodiscard]] std::unique_ptr<kv::Backend> create() const override
    {
        return std::make_unique<kv::local::LocalBackend>();
    }
};

#include "LocalPlugin.moc"
