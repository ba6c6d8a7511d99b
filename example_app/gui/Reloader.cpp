#include "Reloader.h"

namespace market::gui {

using namespace std::chrono_literals;

void Reloader::request()
{
    m_isRequested = true;
    if (!m_isRunning)
        run();
}

kv::Pending<void> Reloader::run()
{
    m_isRunning = true;
    while (m_isRequested) {
        m_isRequested = false;
        const kv::Result<void> loaded = co_await m_load();
        if (!loaded.ok()) {
            m_isRequested = true;
            Q_EMIT failed(loaded.error());
        }
        co_await kv::delay(loaded.ok() ? 40ms : 1s);
    }
    m_isRunning = false;
    co_return {};
}

} // namespace market::gui
