using System.Runtime.CompilerServices;

namespace NVMathNet;

/// <summary>How a dense matrix is laid out.</summary>
public enum DenseLayout
{
    /// <summary>Column by column.</summary>
    ColumnMajor,

    /// <summary>Row by row.</summary>
    RowMajor,
}

/// <summary>A dense matrix in a buffer, which it borrows.</summary>
/// <typeparam name="T">The element type.</typeparam>
public readonly struct DenseView<T>
    where T : unmanaged, INumberBase<T>
{
    /// <summary>Describes a matrix in a buffer that may be longer than needed.</summary>
    /// <param name="buffer">The values.</param>
    /// <param name="rows">The number of rows.</param>
    /// <param name="cols">The number of columns.</param>
    /// <param name="layout">Whether columns or rows are contiguous.</param>
    /// <param name="leadingDimension">The distance from one of those to the next; null if they lie end to end.</param>
    /// <exception cref="ArgumentException">A size is out of range, or the buffer is too short.</exception>
    public DenseView(DeviceBuffer<T> buffer, long rows, long cols, DenseLayout layout, long? leadingDimension = null)
    {
        ArgumentNullException.ThrowIfNull(buffer);
        ArgumentOutOfRangeException.ThrowIfNegative(rows);
        ArgumentOutOfRangeException.ThrowIfNegative(cols);
        (long lines, long length) = layout switch
        {
            DenseLayout.ColumnMajor => (cols, rows),
            DenseLayout.RowMajor => (rows, cols),
            _ => throw new ArgumentOutOfRangeException(nameof(layout)),
        };
        Buffer = buffer;
        Rows = rows;
        Cols = cols;
        Layout = layout;
        LeadingDimension = leadingDimension ?? length;
        ArgumentOutOfRangeException.ThrowIfLessThan(LeadingDimension, length, nameof(leadingDimension));
        Int128 needed = ((Int128)(lines - 1) * LeadingDimension) + length;
        if (length > 0 && needed > buffer.Length)
        {
            throw new ArgumentException($"buffer has {buffer.Length} elements, but needs {needed}.", nameof(buffer));
        }
    }

    /// <summary>The values.</summary>
    public DeviceBuffer<T> Buffer { get; }

    /// <summary>The number of rows.</summary>
    public long Rows { get; }

    /// <summary>The number of columns.</summary>
    public long Cols { get; }

    /// <summary>Whether columns or rows are contiguous.</summary>
    public DenseLayout Layout { get; }

    /// <summary>The distance from one column to the next, or for a row-major layout from one row to the next.</summary>
    public long LeadingDimension { get; }

    /// <summary>As <see cref="Lease"/>. With no view, the native one has no buffer.</summary>
    internal static Lease LeaseIfAny(
        DenseView<T>? view, out AshlarDenseView native, [CallerArgumentExpression(nameof(view))] string name = "")
    {
        native = default;
        return view is { } given ? Lease(given, out native, name) : default;
    }

    /// <summary>The view for a native call, which holds the lease while it runs.</summary>
    internal static Lease Lease(
        DenseView<T> view, out AshlarDenseView native, [CallerArgumentExpression(nameof(view))] string name = "")
    {
        Lease lease = DeviceBuffer<T>.Lease(view.Buffer, name);
        native = new()
        {
            buffer = lease,
            rows = view.Rows,
            cols = view.Cols,
            leading_dimension = view.LeadingDimension,
            layout = view.Layout == DenseLayout.RowMajor ? ASHLAR_ROW_MAJOR : ASHLAR_COLUMN_MAJOR,
        };
        return lease;
    }
}
