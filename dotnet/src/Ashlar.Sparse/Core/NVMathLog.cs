namespace NVMathNet;

/// <summary>How much a log message matters.</summary>
public enum NVMathLogLevel
{
    /// <summary>The finest detail.</summary>
    Trace,

    /// <summary>Choices that the library made, such as a plan's.</summary>
    Debug,

    /// <summary>Rare events of note, such as which device was chosen.</summary>
    Information,

    /// <summary>Something went wrong, and work goes on.</summary>
    Warning,

    /// <summary>Something failed where no exception could be thrown.</summary>
    Error,

    /// <summary>As a minimum level, turns the log off.</summary>
    None,
}

/// <summary>The library's log.</summary>
public static class NVMathLog
{
    /// <summary>Gets each message's level, category and text, on any thread. Its exceptions are swallowed.</summary>
    public static Action<NVMathLogLevel, string, string>? Handler { get; set; }

    /// <summary>The least level that is passed on; at first, Information.</summary>
    public static NVMathLogLevel MinimumLevel { get; set; } = NVMathLogLevel.Information;

    /// <summary>Whether a message of this level would reach a handler.</summary>
    /// <param name="level">The level.</param>
    public static bool IsEnabled(NVMathLogLevel level) =>
        Handler is not null && level >= MinimumLevel && level != NVMathLogLevel.None;

    internal static void Write(NVMathLogLevel level, string category, string message)
    {
        try
        {
            if (IsEnabled(level))
            {
                Handler?.Invoke(level, category, message);
            }
        }
        catch (Exception)
        {
            // Logging must not change what the program does.
        }
    }
}
