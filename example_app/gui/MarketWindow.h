#pragma once

#include "LiveMarket.h"

#include <QtCore/QElapsedTimer>
#include <QtCore/QTimer>
#include <QtWidgets/QLabel>
#include <QtWidgets/QLineEdit>
#include <QtWidgets/QPushButton>
#include <QtWidgets/QSplitter>

namespace market::gui {

/// The whole window. Opening another URL swaps the backend under it.
class MarketWindow : public QWidget
{
    Q_OBJECT

public:
    MarketWindow(const QString &url, QByteArray prefix);
    Q_DISABLE_COPY_MOVE(MarketWindow)
    ~MarketWindow() override;

    LiveMarket &live() { return *m_live; }

private:
    void arrange();
    void openUrl();
    void removePanels();
    void showState();
    void say(const QString &text, bool isTrouble);
    void setTrading(bool trading);
    void showRate();

    QByteArray m_prefix;
    LiveMarket *m_live = nullptr;
    QLineEdit *m_url = new QLineEdit;
    QPushButton *m_open = new QPushButton(tr("&Open"));
    QLabel *m_state = new QLabel;
    QSplitter *m_panels = new QSplitter;
    QLabel *m_message = new QLabel;
    QLabel *m_rate = new QLabel;
    QPushButton *m_trade = new QPushButton;
    QTimer m_rateTimer;
    QElapsedTimer m_sinceRate;
    qint64 m_tradesAtRate = 0;
};

} // namespace market::gui
