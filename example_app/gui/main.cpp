#include "MarketWindow.h"
#include "market/Story.h"

#include <QtCore/QCommandLineParser>
#include <QtWidgets/QApplication>

int main(int argc, char **argv)
{
    const QApplication application(argc, argv);
    QCommandLineParser parser;
    parser.setApplicationDescription("The market in a window that follows everyone's changes.");
    parser.addHelpOption();
    parser.addOptions({
        {"store", "The store to open first (default: memory:).", "URL", "memory:"},
        {"key-prefix", "Of the market's keys.", "TEXT", market::Schema::defaultPrefix},
        {"sample", "Add a few users and listings, unless they are there already."},
    });
    parser.process(application);

    market::gui::MarketWindow window(parser.value("store"), parser.value("key-prefix").toUtf8());
    if (parser.isSet("sample"))
        market::addSampleData(window.live().market());
    window.show();
    return QApplication::exec();
}
