#pragma once

#include <KvBridge/Pending.h>

#include <QtCore/QObject>

#include <functional>

namespace market::gui {

/// Runs a load whenever it is asked to, but one at a time and at a pace that the eye can follow.
/// A load that fails is run again until it succeeds.
class Reloader : public QObject
{
    Q_OBJECT

public:
    explicit Reloader(std::function<kv::Pending<void>()> load) : m_load(std::move(load)) {}

    void request();

Q_SIGNALS:
    void failed(const kv::Error &error);

private:
    kv::Pending<void> run();

    std::function<kv::Pending<void>()> m_load;
    bool m_isRequested = false;
    bool m_isRunning = false;
};

} // namespace market::gui
